"""The trainer's skip settings as a Filter, by the rule of `to_filter` in the drop-in library."""

from dataclasses import fields
from typing import Any

from sparsefeed._nnue_pytorch.shape import refuse_trainer
from sparsefeed._positions.filter import Filter

_NOT_THE_TRAINERS = {"skip_no_score", "skip_placeholder_zero", "balance_piece_counts"}
_SETTINGS = {field.name for field in fields(Filter)} - _NOT_THE_TRAINERS


def filter_of(config: Any) -> Filter:
    settings = vars(config)
    if unknown := settings.keys() - _SETTINGS:
        refuse_trainer(f"its filter has {', '.join(sorted(unknown))}, which sparsefeed's lacks")
    if missing := _SETTINGS - settings.keys():
        refuse_trainer(f"its filter lacks {', '.join(sorted(missing))}")
    # Unless one of these rules is on, the trainer's own loader applies none of its others either.
    is_on = (
        config.filtered
        or config.wld_filtered
        or config.random_fen_skipping > 0
        or config.early_fen_skipping >= 0
        or config.soft_early_fen_skipping > 0
    )
    return Filter(**settings) if is_on else Filter.keep_all()
