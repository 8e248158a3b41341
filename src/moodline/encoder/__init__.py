"""A fine-tuned transformer. Only `network`, `finetuning` and `checkpoint` import torch, and only to train."""
