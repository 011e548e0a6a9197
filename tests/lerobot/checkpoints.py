"""Real LeRobot checkpoints with random weights, as `lerobot-train` would leave them."""

import sys

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors

STATE, ACTION = "observation.state", "action"
PUSHT = {"cameras": {"observation.image": (96, 96)}, "size": 2, "span": (100, 400)}
ALOHA = {"cameras": {"observation.images.top": (480, 640)}, "size": 14, "span": (-0.5, 0.5)}
SMALL = {
    "act": {
        "dim_model": 32,
        "dim_feedforward": 32,
        "n_heads": 2,
        "n_encoder_layers": 1,
        "use_vae": False,
        "chunk_size": 10,
        "n_action_steps": 5,
    },
    "diffusion": {
        "down_dims": (16, 32),
        "horizon": 8,
        "n_action_steps": 4,
        "num_inference_steps": 3,
        "clip_sample_range": 5,
    },
}


def save(folder, kind, *, cameras, size, span, small=True, **settings):
    inputs = {key: PolicyFeature(FeatureType.VISUAL, (3, *px)) for key, px in cameras.items()}
    config = make_policy_config(
        kind,
        input_features={**inputs, STATE: PolicyFeature(FeatureType.STATE, (size,))},
        output_features={ACTION: PolicyFeature(FeatureType.ACTION, (size,))},
        device="cpu",
        pretrained_backbone_weights=None,
        **(SMALL[kind] if small else {}) | settings,
    )
    low, high = (torch.full((size,), float(each)) for each in span)
    joints = {"min": low, "max": high, "mean": (low + high) / 2, "std": (high - low) / 4}
    pixels = {"mean": torch.full((3, 1, 1), 0.4), "std": torch.full((3, 1, 1), 0.2)}
    stats = {STATE: joints, ACTION: joints} | dict.fromkeys(cameras, pixels)
    torch.manual_seed(0)
    get_policy_class(kind)(config).save_pretrained(folder)
    for processor in make_pre_post_processors(config, dataset_stats=stats):
        processor.save_pretrained(folder)
    return folder


if __name__ == "__main__":
    save(sys.argv[1], "act", **ALOHA, small=False)
