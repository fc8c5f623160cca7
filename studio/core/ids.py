import secrets


def new_id(prefix: str) -> str:
    """Short enough for a model to copy, and never guessable from a neighbour."""
    return f"{prefix}_{secrets.token_hex(6)}"
