"""Writes the sample graphs again: python sample_graphs/generate.py"""

from itertools import combinations, product
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.spatial import Delaunay

HERE = Path(__file__).parent

# A film's title is one of its genre's first words and one of its second.
GENRES = {
    "space": ("Orbit Comet Nebula Photon Quasar", "Couriers Mutiny Ledger Harvest"),
    "romance": ("Lilac Porcelain Tuesday Lakeside Velvet", "Letters Waltz Vows Picnic"),
    "horror": ("Cellar Marrow Attic Mildew Tallow", "Whispers Tenant Lullaby Hunger"),
    "comedy": ("Pickle Uncle Waffle Llama Trombone", "Fiasco Holiday Caper Reunion"),
    "western": ("Sagebrush Mesa Saddle Gulch Tumbleweed", "Marshal Reckoning Posse Bounty"),
}
TASTES = [("space",), ("romance", "comedy"), ("horror", "space"), ("western",), ("comedy",)]

# Each guild's species, and the guilds that it eats.
GUILDS = {
    "algae": ("diatom, green alga, dinoflagellate, blue-green alga, golden alga", ()),
    "weeds": ("eelgrass, kelp, sea lettuce, wrack, turtle grass", ()),
    "plankton": ("copepod, krill, water flea, rotifer, mysid, salp", ("algae",)),
    "shellfish": ("mussel, oyster, clam, cockle, scallop", ("algae", "plankton")),
    "grazers": ("periwinkle, limpet, sea urchin, sea hare, chiton", ("weeds",)),
    "small fish": ("anchovy, sardine, herring, sprat, sand eel, smelt", ("plankton",)),
    "bottom feeders": ("shore crab, lobster, starfish, whelk, octopus", ("shellfish", "grazers")),
    "hunters": ("seal, dolphin, shark, cormorant, heron, osprey", ("small fish", "bottom feeders")),
}


def town(random, count=900):
    """A street network on two banks of a river, with three bridges."""
    side = int(count**0.5) + 2
    points = np.stack(np.meshgrid(np.arange(side * 1.25), np.arange(side * 0.8)), -1).reshape(-1, 2)
    points = (points + random.normal(0, 0.22, points.shape)) * 100
    river = points[:, 1] - 40 * side - 350 * np.sin(points[:, 0] / 550)
    points, river = points[abs(river) > 110], river[abs(river) > 110]
    graph, crossings = nx.Graph(name="A generated town"), []
    for number, (x, y) in enumerate(points.round(1).tolist()):
        graph.add_node(f"j{number}", x=x, y=y, bank="north" if river[number] > 0 else "south")
    for a, b in sorted(
        {
            tuple(sorted(pair))
            for t in Delaunay(points).simplices.tolist()
            for pair in zip(t, t[1:] + t[:1], strict=True)
        }
    ):
        length = round(float(np.hypot(*(points[a] - points[b]))), 1)
        if river[a] * river[b] < 0:
            crossings.append((a, b, length))
        elif length < 135 and random.random() < 0.85:
            graph.add_edge(f"j{a}", f"j{b}", length=length)
    for x in (500, 1900, 3300):
        a, b, length = min(crossings, key=lambda edge: abs(points[edge[0], 0] - x) + edge[2])
        graph.add_edge(f"j{a}", f"j{b}", length=length)
    graph.remove_nodes_from(set(graph) - max(nx.connected_components(graph), key=len))
    return graph


def motif_graphs(random, count, sizes=(20, 40)):
    """Random trees, each with a planted five-node motif that is its class: a house (0) or a wheel (1).

    Yields each graph, with the motif's nodes marked, and its class. Node numbers are shuffled.
    """
    for number in range(count):
        size, label = int(random.integers(*sizes)), number % 2
        graph = nx.disjoint_union([nx.house_graph(), nx.wheel_graph(5)][label], nx.empty_graph(size - 5))
        graph.add_edges_from((node, int(random.integers(5, node))) for node in range(6, size))
        graph.add_edge(int(random.integers(5)), int(random.integers(5, size)))
        nx.set_node_attributes(graph, {node: node < 5 for node in graph}, "motif")
        yield nx.relabel_nodes(graph, dict(enumerate(random.permutation(size).tolist()))), label


def films():
    """(id, title, genre) for each invented film."""
    titles = [(f"{a} {b}", genre) for genre, words in GENRES.items() for a, b in product(*map(str.split, words))]
    return [(number, *film) for number, film in enumerate(titles, 1)]


def ratings(random, users=300):
    """(user, film, rating) rows. Users mostly watch the genres of their taste, and rate those higher."""
    genre, fame = np.array([film[2] for film in films()]), random.lognormal(0, 0.6, len(films()))
    for user in range(1, users + 1):
        is_liked = np.isin(genre, TASTES[random.integers(len(TASTES))])
        chance = fame * np.where(is_liked, 1, 0.06)
        for film in np.sort(random.choice(len(genre), random.integers(6, 18), False, chance / chance.sum())):
            yield user, film + 1, random.integers(3, 6) if is_liked[film] else random.integers(1, 4)


def food_web(random):
    """(predator, prey) rows. A species eats most of those in the guilds that its own guild feeds on."""
    for species, diet in GUILDS.values():
        menu = [prey for guild in diet for prey in GUILDS[guild][0].split(", ")]
        yield from (pair for pair in product(species.split(", "), menu) if random.random() < 0.75)


def write_table(name, header, rows):
    (HERE / name).write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))


def write_tu(graphs, folder):
    files, start = {"A": [], "graph_indicator": [], "graph_labels": []}, 1
    for number, (graph, label) in enumerate(graphs, 1):
        files["A"] += [f"{a + start}, {b + start}" for a, b in sorted(graph.to_directed().edges)]
        files["graph_indicator"] += [number] * len(graph)
        files["graph_labels"].append(label)
        start += len(graph)
    folder.mkdir(parents=True, exist_ok=True)
    for part, rows in files.items():
        (folder / f"{folder.name}_{part}.txt").write_text("".join(f"{row}\n" for row in rows))


def offers(random):
    """Shops' offers of invented lamps, linked where a search found them alike. Half of them name their product.

    Products come in families that look alike, so the links alone cannot tell them apart.
    """
    graph = nx.Graph()
    for family in range(60):
        first, base = len(graph), random.uniform(3, 5)
        for model in range(random.integers(2, 5)):
            price, height = base + random.normal(0, 0.25), random.integers(20, 70)
            for shop in random.choice(8, random.integers(2, 6), replace=False):
                graph.add_node(
                    f"offer {len(graph) + 1}",
                    shop=f"shop {'ABCDEFGH'[shop]}",
                    price=round(float(np.exp(price + random.normal(0, 0.08))), 2),
                    height=float(height + random.integers(-1, 2)),
                    product=f"lamp {family + 1}{'abcd'[model]}",
                )
        for one, other in combinations(list(graph)[first:], 2):
            is_same = graph.nodes[one]["product"] == graph.nodes[other]["product"]
            if random.random() < (0.9 if is_same else 0.5):
                graph.add_edge(one, other, similarity=round(float(random.beta(7, 3 if is_same else 4)), 2))
        for name in list(graph)[first:] if family % 2 else ():
            del graph.nodes[name]["product"]
    return graph


def shop_imports(random):
    """Each package imports its own earlier modules and some of those that it needs. One import closes a cycle."""
    needs = {"util": "", "db": "util", "catalog": "db util", "billing": "db util", "orders": "catalog billing db util"}
    needs |= {"web": "orders catalog util", "admin": "orders billing util"}
    parts = (
        "base",
        "errors",
        "types",
        "rules",
        "store",
        "query",
        "events",
        "forms",
        "tasks",
        "reports",
        "api",
        "hooks",
    )
    imports = [("db.rules", "orders.query")]
    for package, needed in needs.items():
        for place, part in enumerate(parts):
            own = [f"{package}.{earlier}" for earlier in random.permutation(parts[:place])[:4]]
            others = [f"{other}.{random.choice(parts[-3:])}" for other in needed.split() if random.random() < 0.3]
            imports += [(f"{package}.{part}", module) for module in own + others]
    return "digraph shop {\n" + "".join(f'  "shop.{a}" -> "shop.{b}";\n' for a, b in imports) + "}\n"


def main():
    random = np.random.default_rng(7)
    nx.write_graphml(town(random), HERE / "town.graphml")
    write_tu(motif_graphs(random, 200), HERE / "MOTIFS")

    karate = nx.karate_club_graph()
    nx.write_graphml(karate, HERE / "karate.graphml")
    nx.write_edgelist(karate, HERE / "karate.edges", data=["weight"])
    write_table("karate-nodes.csv", ("id", "club"), karate.nodes(data="club"))
    write_table("les-miserables.csv", ("source", "target", "weight"), nx.les_miserables_graph().edges(data="weight"))

    write_table("films.csv", ("film", "title", "genre"), films())
    write_table("ratings.csv", ("user", "film", "rating"), ratings(random))
    write_table("food-web.csv", ("predator", "prey"), food_web(random))
    nx.write_graphml(offers(random), HERE / "offers.graphml")
    (HERE / "shop.dot").write_text(shop_imports(random))


if __name__ == "__main__":
    main()
