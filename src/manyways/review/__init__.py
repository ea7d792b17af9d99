"""`review`: a page on loopback, in which a reviser goes from findings to a corrected corpus.

`session` runs the check and takes decisions, which `journal` keeps on disk. `worklist` orders and
filters the units, `edits` guards what is typed, and `suggestions` proposes texts. `project` reads
and saves the files. `app` serves `page/` with what `views` describes.
"""
