"""Draws pictures, and reads them back as the page's data, SVG texts and Matplotlib's axes."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

from helpers import put

import lspool_cli
from lspool_cli.pictures import still


def scene_in(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(path).read_text("utf-8"))[1])


def scene(drawn, **options):
    lspool_cli.draw(drawn, "p.html", **options)
    return scene_in("p.html")


def partition(clusters):
    return put("a.csv", "node,cluster\n" + "".join(f"{node},{cluster}\n" for node, cluster in dict(clusters).items()))


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def drawn_axes(drawn, monkeypatch, **options):
    figures = []
    monkeypatch.setattr(still, "save_figure", lambda figure, kind: figures.append(figure) or b"")
    lspool_cli.draw(drawn, "p.png", **options)
    return figures[0].axes[0]
