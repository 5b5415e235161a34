"""The errors that the library raises for bad input. None of them leaves a model changed."""


class RegretlessError(ValueError):
    """Bad input: `detail` names the cause, and `pointer` the field, as a JSON Pointer."""

    code = "invalid"

    def __init__(self, detail: str, pointer: str = "", *, item: int | None = None) -> None:
        super().__init__(detail, pointer)
        self.detail = detail
        self.pointer = pointer
        self.item = item
        """The position of the culprit, when several examples were given."""

    def __str__(self) -> str:
        return f"{self.pointer}: {self.detail}" if self.pointer else self.detail


class SpecError(RegretlessError):
    """A spec is malformed, or names a stack that cannot work."""

    code = "invalid_spec"


class ExampleError(RegretlessError):
    """An example cannot be predicted or learned."""

    code = "invalid_request"


class MalformedError(ExampleError):
    """An example is not JSON."""

    code = "malformed_json"


class LimitError(ExampleError):
    """An example is past one of the `Limits`."""

    code = "limit_exceeded"


class UnknownLabelError(ExampleError):
    """A label that is to be changed was never learned."""

    code = "unknown_label"


class LabelTakenError(ExampleError):
    """A label's new name belongs to another."""

    code = "label_taken"


class ModelFileError(RegretlessError):
    """A model file is damaged, too large, or not a model file."""

    code = "invalid_model_file"


class NewerFormatError(ModelFileError):
    """A model file is whole, but was written by a later release."""

    code = "newer_format"


def pointer_to(*path: str | int) -> str:
    """The JSON Pointer (RFC 6901) of a path of keys and positions."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
