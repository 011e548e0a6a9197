import numpy as np
import pytest

from pytest_simgate.errors import SetupError

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from pytest_simgate.honesty.encoder import PretrainedEncoder  # noqa: E402

FRAME = np.random.default_rng(1).integers(0, 256, (224, 224, 3), np.uint8)
TINY = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
VISION = TINY | {"patch_size": 32}
TOWERS = {"vision_config": VISION, "text_config": TINY | {"vocab_size": 8}}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 8], "depths": [1, 1]}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cache"))


def saved(folder, kind, config, processor="ViT", dtype=torch.float32, **processing):
    model_class = getattr(transformers, kind)
    model = model_class(model_class.config_class(**config)).eval().to(dtype)
    model.save_pretrained(folder)
    processor = getattr(transformers, f"{processor}ImageProcessorPil")(**processing)
    processor.save_pretrained(folder)
    return model.float(), processor(FRAME, return_tensors="pt")


def feature(folder):
    return PretrainedEncoder(str(folder))(FRAME[None])[0]


@pytest.mark.parametrize(
    ("kind", "config", "options"),
    [
        ("ViTForImageClassification", VISION, {}),
        ("ViTModel", VISION | {"image_size": 384}, {"size": {"height": 384, "width": 384}}),
        ("ViTModel", VISION, {"dtype": torch.bfloat16}),
        ("CLIPModel", TOWERS, {"processor": "CLIP"}),
        ("CLIPVisionModelWithProjection", VISION, {"processor": "CLIP"}),
        ("SiglipModel", TOWERS, {"processor": "Siglip"}),
        ("Siglip2Model", TOWERS, {"processor": "Siglip2", "patch_size": 32}),
    ],
    ids=["vit", "384 px", "bf16", "clip", "clip vision", "siglip", "siglip 2"],
)
def test_a_transformer_gets_what_its_own_processor_makes(tmp_path, kind, config, options):
    model, inputs = saved(tmp_path, kind, config, **options)
    trunk = getattr(model, "vision_model", getattr(model, "vit", model))
    expected = trunk(**inputs).last_hidden_state[0].mean(0).detach().numpy()
    assert feature(tmp_path) == pytest.approx(expected, abs=1e-5)


def test_a_resnet_agrees_with_its_own_pooling_and_is_cached(tmp_path):
    model, inputs = saved(tmp_path, "ResNetModel", RESNET, "ConvNext", size={"shortest_edge": 224})
    pooled = model(**inputs).pooler_output.flatten().detach().numpy()
    assert feature(tmp_path) == pytest.approx(pooled, abs=1e-5)

    cached = PretrainedEncoder(str(tmp_path))
    assert cached(FRAME[None])[0] == pytest.approx(pooled, abs=1e-5)
    assert "_model" not in vars(cached)

    transformers.ViTImageProcessorPil(image_mean=[0, 0, 0]).save_pretrained(tmp_path)
    assert feature(tmp_path) != pytest.approx(pooled, abs=1e-3)


def test_mae_sees_the_whole_frame_and_repeats_bit_for_bit(tmp_path, monkeypatch):
    model, inputs = saved(tmp_path, "ViTMAEModel", VISION)
    first = feature(tmp_path)
    model.config.mask_ratio = 0.0
    tokens = model(**inputs).last_hidden_state[0].detach().numpy()
    assert len(tokens) == 1 + 7 * 7
    assert first == pytest.approx(tokens.mean(0), abs=1e-5)
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cold"))
    np.testing.assert_array_equal(feature(tmp_path), first)


def test_neither_weights_nor_normalisation_are_made_up(tmp_path):
    saved(tmp_path, "ViTModel", VISION)
    transformers.ViTConfig(**VISION | {"num_hidden_layers": 2}).save_pretrained(tmp_path)
    with pytest.raises(SetupError, match="has no weights for"):
        feature(tmp_path)
    (tmp_path / "preprocessor_config.json").unlink()
    with pytest.raises(SetupError, match="its image processor were both saved"):
        feature(tmp_path)
