"""The networks that are written in PyTorch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tooling.export.network import Network, photographs, texts, untrained, with_one_input


def conv_bn(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_bn(inputs, outputs, 3, stride), nn.ReLU(), conv_bn(outputs, outputs, 3)
        )
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.body(x) + self.shortcut(x))


def resnet8() -> Network:
    module = nn.Sequential(
        conv_bn(3, 16, 3),
        nn.ReLU(),
        ResidualBlock(16, 16, 1),
        ResidualBlock(16, 32, 2),
        ResidualBlock(32, 64, 2),
        nn.AvgPool2d(8),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    return untrained(module, photographs(32))


def resnet18() -> Network:
    import timm

    return with_one_input(timm.create_model("resnet18.a1_in1k", pretrained=True), photographs(224))


def mobilenet_v2() -> Network:
    import timm

    return untrained(timm.create_model("mobilenetv2_100"), photographs(224))


def small_cnn() -> Network:
    module = nn.Sequential(
        conv_bn(3, 16, 3, stride=2),
        nn.ReLU(),
        conv_bn(16, 16, 3, groups=16),
        nn.ReLU(),
        conv_bn(16, 32, 1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        ResidualBlock(32, 32, 1),
        conv_bn(32, 64, 3, stride=2),
        nn.ReLU(),
        nn.AvgPool2d(4),
        nn.Flatten(),
        nn.Linear(256, 32),
    )
    return untrained(module, photographs(64))


class BertLayers(nn.Module):
    """The encoder layers of a BERT model, without its embedding table and pooler."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, x: Tensor) -> Tensor:
        hidden: Tensor = self.encoder(x).last_hidden_state
        return hidden


def minilm() -> Network:
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = AutoModel.from_pretrained(name, attn_implementation="eager").eval()
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokens = tokenizer(texts(), max_length=128, truncation=True, return_tensors="pt").input_ids
    with torch.no_grad():
        samples = [model.embeddings(row[None]) for row in tokens]
    return with_one_input(BertLayers(model.encoder), samples)


class CausalBlock(nn.Module):
    """A pre-norm transformer block whose attention mask holds minus infinity."""

    mask: Tensor

    def __init__(self, length: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.projection = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.register_buffer("mask", torch.full((length, length), -torch.inf).triu(1))

    def forward(self, x: Tensor) -> Tensor:
        parts = self.qkv(self.norm(x)).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        scores = q @ k.transpose(2, 3) * q.shape[-1] ** -0.5 + self.mask
        x = x + self.projection((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))
        result: Tensor = x + self.mlp(x)
        return result


def transformer() -> Network:
    length, width = 128, 128
    blocks = [CausalBlock(length, width, heads=4) for _ in range(4)]
    module = nn.Sequential(*blocks, nn.LayerNorm(width))
    return with_one_input(module, [torch.randn(1, length, width) for _ in range(8)])
