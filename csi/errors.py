"""The errors that bad input raises. Each message is one line that a user can act on."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the file, place and cause."""


class FormatError(InputError):
    """A file is not a recording that can be read."""


class UnusableRecordingError(InputError):
    """A recording was read, but is too short or lacks what the job needs."""
