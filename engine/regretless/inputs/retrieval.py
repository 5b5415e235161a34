"""What retrieval says of a candidate. The names are features of stored models, so permanent."""

NAMESPACE = "retrieval"
"""The field of a candidate's features that holds these."""

SIGNALS = (
    "score",  # the others, blended by fixed weights
    "precision",  # how likely the subject's neighbours are to like it
    "recall",  # the same, with each neighbour having one vote to share out
    "popular",
    "context",  # how often it was rewarded in such a context
    "alike",  # by categories and words, to what the subject liked
    "near",  # by numbers
    "lift",  # how its rewards compare with those of other items
    "liked",
    "shown",  # how lately the subject saw it
    "history",  # how much the subject has liked
    "trial",  # whether this page is its fair start
    "unproven",  # how few had liked it when it was first shown
)
SCORE, PRECISION, RECALL, POPULAR, CONTEXT, ALIKE, NEAR, LIFT, LIKED, SHOWN, HISTORY = range(11)
TRIAL, UNPROVEN = range(11, len(SIGNALS))
