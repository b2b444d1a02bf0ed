"""Open a model by its name."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gtfsbench.errors import InputError
from gtfsbench.models.baselines import Baseline
from gtfsbench.models.cache import CachedModel
from gtfsbench.models.cost_limit import Meter
from gtfsbench.models.exchange import Model
from gtfsbench.models.reasoning import ReasoningModel
from gtfsbench.models.remote.endpoint import EndpointModel

# These are imported on use, because their libraries are slow to load.
_LOCAL = {"embedded": "embedded:EmbeddedModel", "local": "llama:LlamaModel", "hf": "hf:TransformersModel"}


def open_model(
    name: str | Model,
    *,
    base_url: str | None = None,
    cache: bool = True,
    batch_dir: Path | None = None,
    meter: Meter | None = None,
    **options: Any,
) -> Model:
    """Open a model. Nothing is loaded or sent until the first request.

    `name` may be a `Model` of your own. With `batch_dir`, requests go through the endpoint's Batch API, and that
    folder keeps track of them. `options` are those of `EndpointModel`, such as `params` and `key_variable`.
    """
    model = name if isinstance(name, Model) else _in_process(name)
    if model is not None:
        if batch_dir:
            raise InputError(f"--batch needs an endpoint, and {model.name} runs in this process. Drop --batch.")
        if model.is_baseline:
            return model
        model = ReasoningModel(model, meter)
    elif batch_dir:
        from gtfsbench.models.remote.batch import BatchModel

        model = BatchModel(str(name), base_url, batch_dir, meter=meter, **options)
    else:
        model = EndpointModel(str(name), base_url, meter=meter, **options)
    return CachedModel(model) if cache else model


def _in_process(name: str) -> Model | None:
    kind, _, rest = name.partition(":")
    if not name.strip() or (kind == "hf" and not rest):
        raise InputError("The model has no name. Use embedded, local, hf:NAME, baseline:NAME or an endpoint's model.")
    if kind == "baseline":
        return Baseline(name)
    if kind == "replay":
        raise InputError(f"{name} holds replies by question id, so it can only be the --model of `gtfsbench run`.")
    return resolve_name(f"{__package__}.local.{_LOCAL[kind]}")(rest or None) if kind in _LOCAL else None
