"""What a browser would post from a page."""

import lxml.html


def fields_of(html, within=""):
    """{name: [value]} for the controls in the page, or in the element with the id `within`."""
    root = lxml.html.fromstring(f"<div>{html}</div>" if "<html" not in html else html)
    fields = {}
    for control in (root.get_element_by_id(within) if within else root).iter("input", "select", "textarea"):
        if not control.name or control.get("type") == "file":
            continue
        if control.tag == "textarea":
            value = (control.text or "").removeprefix("\n").replace("\n", "\r\n")
        elif control.tag == "select":
            value = (control.xpath(".//option[@selected]") or control.xpath(".//option"))[0].get("value")
        elif control.checkable and not control.checked:
            continue
        else:
            value = control.get("value", "on" if control.checkable else "")
        fields.setdefault(control.name, []).append(value)
    return fields
