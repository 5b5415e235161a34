"""What a multilabel score converges to, which decides the measure that it ranks best for.

Source: Menon, Rawat, Reddi and Kumar, Multilabel reductions: what is my loss optimising?,
Corollaries 2, 4 and 7.
"""

MARGINAL = "marginal_probability"
"""P(yᵢ = 1 | x). Its order is the best for precision@k."""

SCALED_MARGINAL = "scaled_marginal"
"""c(x)·P(yᵢ = 1 | x), for an unknown c(x) > 0."""

SHARE_OF_MARGINALS = "share_of_marginals"
"""P(yᵢ = 1 | x)/N(x), where N(x) is the expected number of relevant labels."""

EXPECTED_RECALL = "expected_recall"
"""E[yᵢ/Σy | x], the recall that showing the label adds. Its order is the best for recall@k."""

RANK_ONLY = "rank_only"
"""Only the order means anything."""
