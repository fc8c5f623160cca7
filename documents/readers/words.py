"""What headings and labels mean, in the languages that banks and ledgers export. Matched against `plain` text."""

import functools
import re
import unicodedata


@functools.lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Lower-case words without accents or punctuation: “N° deCompte” is “n de compte”."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:200]).replace("#", " no ").replace("№", " no ")
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", letters.replace("º", "o"))))


def _any(words: str, before: str = r"\b", after: str = r"\b") -> str:
    return before + "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + ")" + after


MONEY = re.compile(
    _any(
        "amounts? amt debits? credits? price cost fees? total subtotal balance net gross tax vat paid withdrawals? "
        "deposits? money_in money_out inflow outflow charges? salary spend soll haben umsatz montant solde prix "
        "importe? importo monto valor precio cargo abono debe haber debito credito entrate uscite debet kwota castka "
        "suma summa summe osszeg tutar maara belop beløp beløb belopp сумма сума ποσο"
    )
    + "|betrag|bedrag|saldo|preis|金額|金额|残高|余额|금액"
)
QUANTITY = re.compile(_any("qty quantity units count hours rate menge anzahl quantite cantidad aantal antal"))
DATE = re.compile(
    _any("date dated day posted booked due data fecha dato dag tarih paiva дата ημερομηνια valuta wertstellung")
    + "|datum|buchungstag|dag$|dato$|paiva|年月日|日付|日期|取引日|일자|날짜"
)
IDENTIFIER = re.compile(
    _any(
        "id no nr num number ref reference referenz referencia code sku iban bic zip postcode phone ean mcc "
        "digits last4",
        after="$",
    )
    + "|(nummer|kod|[a-z]{3}nr)$|番号|编号|번호|"
    + _any("id n nr nro numero numer cislo codigo codice номер код", before="^")
)
# With whole numbers these name a thing; with fractions, what it cost.
THING = re.compile(_any("account acct konto compte cuenta invoice order po check cheque card voucher blz", after="$"))
ACCOUNT = re.compile(_any("account acct konto gegenkonto compte cuenta conta conto rekening", "^(?:gl |g l )?", "$"))
HEADING = re.compile(
    _any(
        "description details memo name payee vendor supplier customer merchant currency type category status "
        "narrative text buchungstext verwendungszweck libelle concepto descripcion descricao omschrijving opis"
    )
)

_TOTALS = (
    "totals? totale totales totali totaal totalt totaux sum summe summa suma somme gesamt gesamtsumme gesamtbetrag "
    "zwischensumme endsumme gesamtergebnis teilergebnis "
    "subtotals? subtotaal razem celkem osszesen yhteensa i_alt toplam итого всего συνολο "
    "合計 合计 総計 总计 小計 小计 합계"
)
TOTAL = re.compile(_any(_TOTALS))
ONLY_TOTAL = re.compile(
    _any(_TOTALS, r"^(?:(?:grand|sub|sous|page|daily|net) )?", r"(?: (?:general|geral|amount|due))?$")
)
# A cheap first sieve for raw cells, in a syntax that polars shares.
MAYBE_TOTAL = r"(?i)^(?:grand |sub-? ?|page |daily )?(?:tota|sum|gesamt|zwischens|saldo|balance|tagessaldo)"
OPENING = re.compile(
    _any(
        "(?:opening|beginning|starting|previous)_balance balance_(?:brought_forward|b_f) anfangssaldo alter_kontostand "
        "beginsaldo solde_(?:initial|precedent) saldo_(?:inicial|anterior|iniziale) ancien_solde alter_saldo "
        "anfangsbestand saldo_(?:contabile_iniziale|poczatkowe) (?:ingaende|inngaende)_(?:saldo|balans) startsaldo "
        "alkusaldo algsaldo sakuma_atlikums likutis_pradziai pocatecni_zustatek nyito_egyenleg sold_initial "
        "saldo_awal входящии_остаток",
        before="^",
    )
)
CLOSING = re.compile(
    _any(
        "(?:closing|ending|final)_balance balance_(?:carried_forward|c_f) endsaldo schlusssaldo neuer_kontostand "
        "eindsaldo solde_final saldo_(?:final|finale) (?:saldo|s_a_l_d_o|balance|solde|kontostand)$ "
        "nouveau_solde neuer_saldo endbestand saldo_(?:contabile_finale|koncowe) utgaende_(?:saldo|balans) "
        "slutsaldo loppusaldo loppsaldo beigu_atlikums likutis_pabaigai konecny_zustatek zaro_egyenleg sold_final "
        "saldo_akhir исходящии_остаток (?:solde_au|saldo_(?:al|em|per|am)|kontostand_am|balance_as_(?:of|at))_[0-9]+",
        before="^",
    )
)
# What a statement may list beside its closing balance, with a date like any row.
TURNOVER = re.compile(
    _any(
        "(?:debit_|credit_)?turnover total_(?:debits?|credits?|withdrawals|deposits) kaive apyvarta "
        "total_des_(?:operations|mouvements) (?:debeta_|kredita_)?apgrozijums обороты?",
        before="^",
        after="$",
    )
)
STATISTIC = re.compile(
    _any("average avg mean count minimum maximum durchschnitt mittelwert anzahl moyenne promedio", "^", "$")
)
# These are never entries, wherever they stand.
INTERIM = re.compile(
    _any(
        "saldo_(?:total_)?(?:disponivel_)?(?:do_|del_)?dia (?:daily|end_of_day)_balance tagessaldo ubertrag "
        "(?:balance_)?carried_forward",
        before="^",
        after="$",
    )
)
BALANCE = re.compile(r"balance\b|saldo|\bsolde\b|kontostand")
# How a letter or an invoice opens. “Invoice register” is the title of a report.
PAPER = re.compile(
    _any("dear hello hi sehr_geehrter? madame monsieur estimad[oa]s? geachte (?:bill|ship|sold)_to", before="^")
    + "|"
    + _any(
        "invoice credit_note purchase_order quote quotation estimate receipt rechnung gutschrift facture factura "
        "fattura factuur faktura",
        before="^(?:(?:tax|sales|vat|pro ?forma) )?",
        after=r"(?: (?:no|nr|n|number))?(?:$| (?:[a-z]{1,3} ?)?[0-9])",
    )
)

# Stand-ins for a missing value. They say nothing about a column's type.
PLACEHOLDER = re.compile(
    r"(?i)[$£€]? *[-–—?.*]+ *€?|n/?a\.?|null|none|nan|nil|tb[acd]|\\N|0000-00-00.*|"
    r"#[A-Z/0]+[!?]|#N/A|#NOT CALCULATED|##+"
)


def names_identifier(name: str) -> bool:
    return bool(IDENTIFIER.search(name) or ACCOUNT.search(name)) and not DATE.search(name)


@functools.lru_cache(maxsize=4096)
def is_heading(text: str) -> bool:
    name = plain(text)
    return len(name) < 50 and any(words.search(name) for words in (MONEY, QUANTITY, DATE, IDENTIFIER, ACCOUNT, HEADING))
