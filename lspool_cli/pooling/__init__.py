"""The pooling rules, on arrays. LSPool's four are `score`, `select`, `collapse` and `connect`; `layer` composes them."""
