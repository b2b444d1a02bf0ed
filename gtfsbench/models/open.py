"""From a model's name to a `Model`."""

from pathlib import Path

from gtfsbench.errors import InputError
from gtfsbench.models.baselines import Baseline
from gtfsbench.models.cache import CachedModel
from gtfsbench.models.exchange import Model
from gtfsbench.models.remote.endpoint import ATTEMPTS, REQUEST_TIMEOUT, EndpointModel


def open_model(
    name: str | Model,
    *,
    base_url: str | None = None,
    cache: bool = True,
    batch_dir: Path | None = None,
    attempts: int = ATTEMPTS,
    request_timeout: float = REQUEST_TIMEOUT,
) -> Model:
    """Nothing is loaded or sent, and no key is needed, until the first request that the cache cannot answer.

    `name` may be a `Model` of your own. With `batch_dir`, requests go through the endpoint's Batch API, and that
    folder keeps track of them.
    """
    model = name if isinstance(name, Model) else _in_process(name)
    if model is None and batch_dir is None:
        model = EndpointModel(str(name), base_url, attempts=attempts, timeout=request_timeout)
    elif model is None:
        from gtfsbench.models.remote.batch import BatchModel

        assert batch_dir is not None
        model = BatchModel(str(name), base_url, batch_dir, attempts=attempts, timeout=request_timeout)
    elif batch_dir is not None:
        raise InputError(f"--batch needs a model at an endpoint, and {model.name} runs in this process. Drop --batch.")
    return CachedModel(model) if cache and not model.is_baseline else model


def _in_process(name: str) -> Model | None:
    kind, _, rest = name.partition(":")
    if not name.strip() or (kind == "hf" and not rest):
        raise InputError("The model has no name. Use local, local:NAME, hf:NAME, baseline:..., or an endpoint's model.")
    if kind == "baseline":
        return Baseline(name)
    if kind == "replay":
        raise InputError(f"{name} holds replies by question id, so it can only be the --model of `gtfsbench run`.")
    if kind == "local":
        from gtfsbench.models.local.llama import LlamaModel

        return LlamaModel(rest or None)
    if kind == "hf":
        from gtfsbench.models.local.hf import TransformersModel

        return TransformersModel(rest)
    return None
