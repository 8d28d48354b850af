"""Dawid and Skene's model of labelling, which `reputation` and `fuse` share.

`fitting` alternates between the workers' `records` and the `posterior` of each item, over sparse
`answers`. A market keeps each fit in its `memory`. A log adds the `vote_prior`, and a `hedge`.
"""
