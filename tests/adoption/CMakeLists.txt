# gbp as its users get it: installed, packaged or fetched, and under programs of theirs.
