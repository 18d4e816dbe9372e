"""Labels: the names that people give to objects."""

import unicodedata
from numbers import Integral

from hmax.base.errors import HmaxError
from hmax.base.limits import MAX_LABEL_LENGTH
from hmax.base.text import valid_text

#: The label under which photos of no object are kept. No user can give it.
NO_OBJECT = ""


def clean_label(text: str | int) -> str:
    """The one spelling of a label: composed Unicode, with no space around it.

    Letter case and leading zeros are kept, and a whole number becomes its digits.
    """
    if not isinstance(text, str | Integral):
        raise HmaxError(f"A label must be text, not {text!r:.60}.")
    label = unicodedata.normalize("NFC", str(text)).strip()
    if not label:
        raise HmaxError("A label cannot be empty; give the object a name.")
    if len(label) > MAX_LABEL_LENGTH:
        raise HmaxError(
            f"The label that starts {label[:30]!r} has {len(label):,} characters; "
            f"shorten it to {MAX_LABEL_LENGTH} or fewer."
        )
    if "\0" in label or valid_text(label) != label:
        raise HmaxError(f"The label {label!r} is not valid text; spell it in UTF-8.")
    return label
