"""Reading a saved state of which a part does not fit its type."""

import msgspec

from flawline.store.records import State


def decode_state(text: bytes) -> tuple[State, list[str]]:
    """The state, and the keys that had to be left out. Raises msgspec.DecodeError if the text is no JSON object.

    Well-formed JSON with a wrong value is no sign of a damaged file: a NaN, for one, is saved as null.
    """
    parts = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    valid = {key: part for key, part in parts.items() if _is_valid(key, part)}
    return _decode(valid), [key for key in parts if key not in valid]


def _is_valid(key: str, part: msgspec.Raw) -> bool:
    try:
        _decode({key: part})
    except msgspec.ValidationError:
        return False
    return True


def _decode(parts: dict[str, msgspec.Raw]) -> State:
    return msgspec.json.decode(msgspec.json.encode(parts), type=State)
