"""The passes of docs/gpu-check.md, their archives, and what is made from those. It needs only the standard library."""
