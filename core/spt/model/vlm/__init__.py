"""Pretrained vision-language models as backbones."""
