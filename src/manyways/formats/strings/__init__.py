"""String files: an app's texts by their keys, with a file for each language.

Each syntax is a `StringFile`, which parses a text into a `tree` of positions and spells a value.
The rest is shared: `entries` pairs a translation's keys with its source's; `plurals`, `messages`
and `conventions` say what to translate; `writer` changes the text; and `record` remembers who
filled each key. `format` makes a `Format` of these, and `names` finds a file's language and source.
"""
