"""A transformers model on disk: its tokeniser, its settings, and its weights with any adapter."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from gtfsbench.errors import GtfsbenchError, InputError, import_extra
from gtfsbench.models.local.decoding import PromptFormat, Turns, encodable
from gtfsbench.models.local.machine import setting
from gtfsbench.models.local.weights import first_line, folder_digest, model_folder, read_json
from gtfsbench.record import digest

_SAFELY = {"local_files_only": True, "trust_remote_code": False}


@cache
def import_transformers() -> Any:
    """Import transformers, with its own progress bars and advice turned off."""
    torch = import_extra("torch", "torch")
    torch.set_num_threads(setting("GTFSBENCH_THREADS") or torch.get_num_threads())
    transformers = import_extra("transformers", "torch")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def best_device() -> str:
    accelerator = import_extra("torch", "torch").accelerator.current_accelerator(check_available=True)
    return str(accelerator.type) if accelerator else "cpu"


@contextmanager
def enough_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not isinstance(error, MemoryError) and "memory" not in str(error).lower():
            raise
        raise GtfsbenchError(f"The model ran out of memory. {advice}") from None


class Pretrained:
    """Reads each part of a model when it is first needed. Code and pickles in its folder are never run."""

    def __init__(self, name_or_path: str) -> None:
        self.name = name_or_path
        self.folder = model_folder(name_or_path)
        self.adapter: Path | None = None
        if (self.folder / "adapter_config.json").exists():
            self.adapter = self.folder
            if not (self.adapter / "adapter_model.safetensors").exists():
                raise InputError(f"{name_or_path} has no adapter_model.safetensors. Save the adapter in that format.")
            settings = read_json(self.adapter / "adapter_config.json")
            self.folder = model_folder(str(settings.get("base_model_name_or_path")))
        elif (self.folder / "training.json").exists():
            raise InputError(f"The fine-tune in {name_or_path} is unfinished. Run the same finetune command again.")
        read_json(self.folder / "config.json")

    def fingerprint(self) -> str:
        return digest([folder_digest(folder) for folder in (self.folder, self.adapter) if folder])

    @contextmanager
    def _loading(self) -> Iterator[Any]:
        transformers = import_transformers()
        try:
            yield transformers
        except Exception as error:  # what a damaged or unknown model raises is up to its architecture
            cause = "it needs code of its own, which is never run" if "remote_code" in str(error) else first_line(error)
            raise InputError(
                f"transformers could not load {self.name}: {cause}. Give a text-generating model in safetensors."
            ) from None

    @cached_property
    def config(self) -> Any:
        with self._loading() as transformers:
            return transformers.AutoConfig.from_pretrained(self.folder, **_SAFELY)

    @cached_property
    def tokeniser(self) -> Any:
        own = self.adapter if self.adapter and (self.adapter / "tokenizer_config.json").exists() else self.folder
        with self._loading() as transformers:
            tokeniser = transformers.AutoTokenizer.from_pretrained(own, **_SAFELY)
            # transformers 5 builds these steps from the tokeniser's class, and so loses a model's own: SmolLM's
            # splitting of digits, for one. The file says how the model was trained.
            if (own / "tokenizer.json").exists() and hasattr(tokeniser, "backend_tokenizer"):
                built = tokeniser.backend_tokenizer
                published = type(built).from_file(str(own / "tokenizer.json"))
                built.normalizer, built.pre_tokenizer = published.normalizer, published.pre_tokenizer
            return tokeniser

    @cached_property
    def context(self) -> int:
        positions = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        return int(positions or min(self.tokeniser.model_max_length, 2**20))

    def encode(self, text: str, special: bool = False) -> list[int]:
        return list(self.tokeniser.encode(encodable(text), add_special_tokens=False, split_special_tokens=not special))

    @cached_property
    def format(self) -> PromptFormat:
        tokeniser = self.tokeniser

        def render(turns: Turns) -> str:
            return str(tokeniser.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))

        specials = {*tokeniser.all_special_tokens}
        specials.update(token.content for token in tokeniser.added_tokens_decoder.values() if token.special)
        start = [token for token in tokeniser.encode("a")[:1] if token == tokeniser.bos_token_id]
        return PromptFormat(render if tokeniser.chat_template else None, self.encode, sorted(specials), start)

    def load(self, *, four_bit: bool = False, bfloat16: bool = False) -> Any:
        """Load the model on the best device. A CPU computes in float32, so that rounding rarely changes a reply."""
        device, torch = best_device(), import_extra("torch", "torch")
        with self._loading() as transformers:
            options = {"dtype": "float32" if device == "cpu" else "auto", "output_loading_info": True, **_SAFELY}
            if bfloat16:
                options["dtype"] = "bfloat16"
            if bfloat16 and device == "cpu":
                options["attn_implementation"] = "eager"  # on a CPU, the fused kernel's gradient is slow
            if device == "cuda":
                options["device_map"] = "auto"
            if four_bit:
                options["quantization_config"] = transformers.BitsAndBytesConfig(
                    load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=torch.float16
                )
            kind = "AutoModelForSeq2SeqLM" if self.config.is_encoder_decoder else "AutoModelForCausalLM"
            model, loaded = getattr(transformers, kind).from_pretrained(self.folder, use_safetensors=True, **options)
            # transformers would fill them with random numbers.
            if loaded["missing_keys"]:
                raise ValueError(f"its files lack {min(loaded['missing_keys'])}")
            if self.adapter:
                peft = import_extra("peft", "torch")
                model = peft.PeftModel.from_pretrained(model, str(self.adapter)).merge_and_unload()
            return (model if device == "cuda" else model.to(device)).eval()
