"""Fetching a file of a model from huggingface.co, once."""

import logging
from pathlib import Path

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import EncoderError


def fetch(repository: str, revision: str, name: str, alternatives: str) -> Path:
    """A file that is in the cache needs no network. `alternatives` says what to do if it can't be had."""
    from huggingface_hub import constants

    # The cache's layout is documented. Importing the hub's own look-up takes a quarter of a second.
    folder = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots", revision)
    if (folder / name).is_file():
        return folder / name
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
        return Path(cached)
    diagnostics.info("downloading", model=repository, file=name)
    hub_logger = logging.getLogger("huggingface_hub")
    level = hub_logger.level
    hub_logger.setLevel(logging.ERROR)  # its retries would bury the one line that says what to do
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:
        raise EncoderError(
            f"cannot download the model {repository} from huggingface.co ({type(error).__name__}). "
            f"{alternatives}"
        ) from error
    finally:
        hub_logger.setLevel(level)
