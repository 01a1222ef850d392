"""A tab of the page is a pair of files here, found by name.

`NAME.py` has `data(report)`, which returns what the tab needs, or nothing to leave the tab out.
`NAME.js` calls `view("NAME", {...})` to draw it. `NAME.css` is optional. The helpers in
`assets/*.js` are in scope, and the order of those files does not matter.
"""
