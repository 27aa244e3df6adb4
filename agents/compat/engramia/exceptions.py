"""Engramia's errors, and the translation of Mnemolog's into them."""

import contextlib
from collections.abc import Iterator

from mnemolog.eventlog import errors


class EngramiaError(errors.MnemologError):
    """The base of the three below."""


class ProviderError(EngramiaError):
    """There is no language model, or it or the embedding provider failed."""


class ValidationError(EngramiaError, errors.InvalidInputError):
    """An argument is wrong, or a key is unknown."""


class StorageError(EngramiaError, errors.StorageError):
    """The store could not be used. `__cause__` is Mnemolog's own error."""


@contextlib.contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except EngramiaError:
        raise
    except (errors.InvalidInputError, errors.NotFoundError) as error:
        raise ValidationError(str(error)) from error
    except (errors.LlmError, errors.EncoderError) as error:
        raise ProviderError(str(error)) from error
    except errors.MnemologError as error:
        raise StorageError(str(error)) from error
