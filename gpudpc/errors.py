"""The error that stands for a user's mistake, as opposed to ours."""


class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message names the cause."""
