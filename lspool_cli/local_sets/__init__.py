"""The pooling rules. LSPool's four are `score`, `select`, `collapse` and `connect`; `layer` composes them."""
