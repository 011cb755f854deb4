"""The default strategy: it keeps the concepts that it has met, and recalls them.

`loop` takes each step. A record is encoded (`inputs`), and the `learners` of the concepts at hand
(`ensemble`) give their opinions, which `predicting` joins. A label is first weighed by the
`detector`, whose `transitions` decide which concept it trains (`training`), and when another must
come from the `repository`. `refitting` keeps the trees fresh, and `memory` gathers the parts'
arrays.

Each part's own module is the only one that writes to its arrays. Anyone may read them.
"""
