"""The matcher's automatic passes, written to be obviously right and not to be fast."""

from collections import defaultdict
from itertools import permutations, product


def holds(rule, first, other):
    """One comparison between two lists of rows."""
    ours, theirs = ([row[rule["field"]] for row in rows] for rows in (first, other))
    if None in ours + theirs:
        return False
    if "window_days" in rule:
        gaps = [abs(end(theirs) - end(ours)) for end in (min, max)]
        gaps += [min(abs(day - each) for each in far) for near, far in permutations([ours, theirs]) for day in near]
        return max(gaps).days <= rule["window_days"]
    difference = sum(theirs) - sum(ours)
    if rule.get("limit") == "at_most" and difference < 0:
        return True
    limits = [rule["tolerance"]] if "tolerance" in rule else []
    limits += [abs(sum(ours)) * rule["tolerance_percent"] / 100] if "tolerance_percent" in rule else []
    return abs(difference) <= min(limits, default=0)


def checks(rule, names):
    for each in rule["compare"]:
        first, *others = each.get("sources", names)
        yield from ((each, first, other) for other in others)


def fits(rule, chosen):
    first, *others = chosen
    by_ref = "ref" not in rule["match_on"]
    refs = {name: {row["ref"] for row in rows} for name, rows in chosen.items()}
    refs = {name: next(iter(each)) if len(each) == 1 else None for name, each in refs.items()}
    if by_ref and any(None not in (refs[first], refs[other]) and refs[first] != refs[other] for other in others):
        return False
    return all(holds(each, chosen[one], chosen[two]) for each, one, two in checks(rule, list(chosen)))


def bunch(rows, by):
    found = defaultdict(list)
    for row in rows:
        found[by(row)].append(row)
    return found


def pair_off(rule, pool, exact, identical):
    """Rows of one key pair off where a set of look-alike rows from each source has no rival."""
    first, *others = names = list(pool)
    seen = {name: [each["field"] for each, *pair in checks(rule, names) if name in pair] for name in names}
    lots = [
        list(
            bunch(
                rows, lambda row, name=name: tuple(row[f] for f in (row if identical else [*seen[name], "ref"]))
            ).values()
        )
        for name, rows in pool.items()
    ]
    fitting = []
    for chosen in (dict(zip(names, each, strict=True)) for each in product(*lots)):
        heads = {name: rows[:1] for name, rows in chosen.items()}
        same = all(
            heads[a][0][c["field"]] == heads[b][0][c["field"]] for c, a, b in checks(rule, names) if first in (a, b)
        )
        twins = all(heads[other] == heads[first] for other in others)
        if fits(rule, heads) and (same or not exact) and (twins or not identical):
            fitting.append(chosen)
    for chosen in fitting:
        count = min(map(len, chosen.values()))
        rival = any(each is not chosen and any(each[name] is chosen[name] for name in names) for each in fitting)
        choice = any(len(rows) > count and any(row != rows[0] for row in rows) for rows in chosen.values())
        choice |= not rule["match_on"] and sum(any(row != rows[0] for row in rows) for rows in chosen.values()) > 1
        if not rival and not choice:
            yield from ({name: [rows[n]] for name, rows in chosen.items()} for n in range(count))


def matched(sources, passes):
    """The groups that match, each as {source: [row]}."""
    pool = {name: list(rows) for name, rows in sources.items()}
    groups = []
    for rule in (each for each in passes if not each["suggest_only"]):
        for exact, identical in [(True, True), (True, False), (False, False)]:
            keyed = {
                name: bunch(rows, lambda row, rule=rule: tuple(row[f] for f in [*rule["match_on"], "currency"]))
                for name, rows in pool.items()
            }
            for key in (key for key in next(iter(keyed.values())) if None not in key):
                rows = {name: keyed[name].get(key, []) for name in pool}
                if rule["group"]:
                    found = [rows] if all(rows.values()) and fits(rule, rows) else []
                else:
                    found = list(pair_off(rule, rows, exact, identical))
                for group in found:
                    groups.append(group)
                    for name, row in ((name, row) for name, used in group.items() for row in used):
                        pool[name].remove(row)
    return groups
