"""Statistical speech translation, after Zhou and He, "Speech Translation: Theory and Practices" (2013).

| Step | Modules |
|---|---|
| Shared | `corpus` |
| Training | `selection`, `alignment`, `phrases`, `ngrams`, `model` |
| Decoding | `lattice`, `spans`, `search`, `decoder` |
| Tuning | `metrics`, `mert`, `tuning` |
| Combining systems | `edits`, `combination` |
| Translated commands | `recogniser`, `commands` |
"""
