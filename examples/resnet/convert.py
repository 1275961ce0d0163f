"""Writes one of timm's plain ResNets as GGUF, with each batch normalisation folded into its convolution."""

import argparse

import gguf
import timm
import torch
from timm.data import ImageNetInfo


def folded_weights(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """In these networks each convolution is directly followed by its normalisation."""
    weights: dict[str, torch.Tensor] = {}
    layers = list(model.double().named_modules())
    for (name, layer), (_, norm) in zip(layers, layers[1:] + layers[:1], strict=True):
        if isinstance(layer, torch.nn.Conv2d):
            layer = torch.nn.utils.fuse_conv_bn_eval(layer, norm)
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            weights |= {f"{name}.{part}": tensor.detach().float() for part, tensor in layer.named_parameters()}
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the GGUF file to write")
    parser.add_argument(
        "--model", default="resnet18.a1_in1k", help="resnet18, 34, 50, 101 or 152 (default: %(default)s)"
    )
    args = parser.parse_args()
    if args.model.removeprefix("timm/").split(".")[0] not in {f"resnet{depth}" for depth in (18, 34, 50, 101, 152)}:
        parser.error(f"{args.model} is not a plain ResNet")

    model = timm.create_model(args.model.removeprefix("timm/"), pretrained=True).eval()
    writer = gguf.GGUFWriter(args.output, "resnet")
    writer.add_name(args.model)
    classes = ImageNetInfo()
    writer.add_array("resnet.labels", [classes.index_to_description(i) for i in range(classes.num_classes())])
    for name, tensor in folded_weights(model).items():
        writer.add_tensor(name, tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
