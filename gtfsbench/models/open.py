"""From a model's name to a `Model`."""

from pathlib import Path
from typing import Any

from pydantic import JsonValue

from gtfsbench.errors import InputError
from gtfsbench.models.baselines import Baseline
from gtfsbench.models.cache import CachedModel
from gtfsbench.models.cost_limit import Meter, MeteredModel
from gtfsbench.models.exchange import Model
from gtfsbench.models.reasoning import RoomToReason
from gtfsbench.models.remote.endpoint import ATTEMPTS, EndpointModel


def open_model(
    name: str | Model,
    *,
    base_url: str | None = None,
    cache: bool = True,
    batch_dir: Path | None = None,
    attempts: int = ATTEMPTS,
    request_timeout: float | None = None,
    params: dict[str, JsonValue] | None = None,
    key_variable: str | None = None,
    meter: Meter | None = None,
) -> Model:
    """Open a model. Nothing is loaded or sent, and no key is needed, until a request that the cache cannot answer.

    `name` may be a `Model` of your own. With `batch_dir`, requests go through the endpoint's Batch API, and that
    folder keeps track of them. `params` are further fields of each request to an endpoint.
    """
    model = name if isinstance(name, Model) else _in_process(name)
    in_process = model is not None
    options: dict[str, Any] = {"attempts": attempts, "timeout": request_timeout, "params": params}
    options |= {"key_variable": key_variable, "meter": meter}
    if model is None and batch_dir is None:
        model = EndpointModel(str(name), base_url, **options)
    elif model is None:
        from gtfsbench.models.remote.batch import BatchModel

        assert batch_dir is not None
        model = BatchModel(str(name), base_url, batch_dir, **options)
    elif batch_dir is not None:
        raise InputError(f"--batch needs a model at an endpoint, and {model.name} runs in this process. Drop --batch.")
    elif meter and not model.is_baseline:
        model = MeteredModel(model, meter)
    if model.is_baseline:
        return model
    model = CachedModel(model) if cache else model
    return RoomToReason(model) if in_process else model


def _in_process(name: str) -> Model | None:
    kind, _, rest = name.partition(":")
    if not name.strip() or (kind == "hf" and not rest):
        raise InputError("The model has no name. Use embedded, local, hf:NAME, baseline:NAME or an endpoint's model.")
    if kind == "baseline":
        return Baseline(name)
    if kind == "replay":
        raise InputError(f"{name} holds replies by question id, so it can only be the --model of `gtfsbench run`.")
    if kind == "embedded":
        from gtfsbench.models.local.embedded import EmbeddedModel

        return EmbeddedModel(rest or None)
    if kind == "local":
        from gtfsbench.models.local.llama import LlamaModel

        return LlamaModel(rest or None)
    if kind == "hf":
        from gtfsbench.models.local.hf import TransformersModel

        return TransformersModel(rest)
    return None
