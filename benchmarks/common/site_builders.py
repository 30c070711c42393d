"""Build pages of Markdown into HTML with Hugo, Jekyll, MkDocs Material, or Docusaurus's MDX compiler.

The pages are built without the rest of their site. So a shortcode or a Liquid tag that needs the rest is given a
template which shows its name, its arguments and its body. Everything else is the builder's own work.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

Pages = dict[str, str]
"""The text of each page, by a file name without folders."""

_COMPILE_MDX = Path(__file__).parent.parent / "workers" / "compile_mdx.cjs"

_HUGO_SETTINGS = """\
disableKinds = ["home", "section", "taxonomy", "term", "rss", "sitemap"]
disableAliases = true
buildFuture = true
buildExpired = true
enableEmoji = true
refLinksErrorLevel = "warning"
security.enableInlineShortcodes = true
security.http.urls = ["none"]
markup.goldmark.renderer.unsafe = true
markup.goldmark.parser.attribute.block = true
markup.goldmark.extensions.passthrough.enable = true
markup.goldmark.extensions.passthrough.delimiters.block = [['\\[', '\\]'], ['$$', '$$']]
markup.goldmark.extensions.passthrough.delimiters.inline = [['\\(', '\\)']]
"""
_HUGO_LAYOUT = """\
{{ .File.BaseFileName }}
<article><h1>{{ .Title }}</h1><p>{{ .Description }}</p>{{ .Content }}</article>"""
_SHORTCODE = re.compile(r"\{\{([<%])\s*(/?)([\w-]+)(?![\w.-])")
_BUILT_IN_SHORTCODES = {"details", "figure", "highlight", "ref", "relref"}
_SHORTCODE_ARGUMENTS = """\
{{ range $key, $value := .Params }} {{ printf "data-%v=%q" $key (htmlEscape $value) | safeHTMLAttr }}{{ end }}"""

_JEKYLL_LAYOUT = "<article><h1>{{ page.title }}</h1>{{ content }}</article>"
_JEKYLL_PLUGIN = """\
class ShownTag < Liquid::Tag
  def render(_context)
    "#{@tag_name}/#{@markup.strip}"
  end
end
%w[avatar include_relative link post_url].each { |name| Liquid::Template.register_tag(name, ShownTag) }
Jekyll::Hooks.register(:pages, :post_init) { |page| page.data.delete("permalink") }
"""


class BuildError(Exception):
    """The builder rejected the pages."""


def is_installed(site: str) -> bool:
    if site == "docusaurus":
        loader = Path(os.environ.get("NODE_PATH", ""), "@docusaurus/mdx-loader")
        return bool(shutil.which("node")) and loader.exists()
    return bool(shutil.which(site))


def build(site: str, pages: Pages, root: Path | None = None) -> Pages:
    """Return the HTML of each page. `root` is the folder of the site's own settings, for Jekyll and MkDocs."""
    builders = {"docusaurus": _compile_mdx, "hugo": _run_hugo, "jekyll": _run_jekyll, "mkdocs": _run_mkdocs}
    with tempfile.TemporaryDirectory() as folder:
        output = builders[site](Path(folder), pages, root)
        built = {}
        for name in pages:
            path = output / f"{Path(name).stem}.html"
            if not path.exists():
                raise BuildError(f"{name} gave no page.")
            built[name] = path.read_text(encoding="utf-8")
    return built


def _run_hugo(folder: Path, pages: Pages, root: Path | None) -> Path:
    _write(folder, {"config.toml": _HUGO_SETTINGS, "layouts/_default/single.html": _HUGO_LAYOUT})
    _write(folder / "layouts/shortcodes", _shortcode_templates("\n".join(pages.values())))
    _write(folder / "content", pages)
    _run(["hugo"], folder)
    for path in (folder / "public").rglob("*.html"):  # Front matter may put a page anywhere, so each says its name.
        stem, _, html = path.read_text(encoding="utf-8").partition("\n")
        _write(folder / "named", {f"{stem}.html": html})
    return folder / "named"


def _shortcode_templates(text: str) -> dict[str, str]:
    """Return a template for each shortcode that is called. Its name says whether a body in `{{< >}}` is code."""
    templates = {}
    for bracket, slash, name in _SHORTCODE.findall(text):
        file_name = f"{name}.html"
        if name in _BUILT_IN_SHORTCODES or (file_name in templates and not slash):
            continue
        body = ""
        if slash and bracket == "%":
            body = "\n\n{{ .Inner }}\n\n"
        elif slash and re.search("code|mermaid|math|^hl$", name):
            body = "<pre>{{ .Inner | htmlUnescape }}</pre>"
        elif slash:
            body = '{{ .Page.RenderString (dict "display" "block") .Inner }}'
        elif re.search(rf"{name}\b[^{{}}]*/[>%]\}}\}}", text):  # Hugo lets only a shortcode with a body close itself.
            body = "{{ .Inner }}"
        templates[file_name] = f"<x-{name}{_SHORTCODE_ARGUMENTS}>{body}</x-{name}>"
    return templates


def _run_jekyll(folder: Path, pages: Pages, root: Path | None) -> Path:
    settings = {"strict_front_matter": True, "defaults": [{"scope": {"path": ""}, "values": {"layout": "page"}}]}
    _write(folder, {"_config.yml": json.dumps(settings), "_layouts/page.html": _JEKYLL_LAYOUT})
    _write(folder / "_plugins", {"shown_tags.rb": _JEKYLL_PLUGIN})
    for name in ("_data", "_includes"):
        if root and (root / name).exists():
            shutil.copytree(root / name, folder / name)
    _write(folder, pages)
    _run(["jekyll", "build", "--disable-disk-cache"], folder)
    return folder / "_site"


def _run_mkdocs(folder: Path, pages: Pages, root: Path | None) -> Path:
    settings = {
        "site_name": "Pages",
        "docs_dir": str(folder / "docs"),
        "site_dir": str(folder / "site"),
        "use_directory_urls": False,
        "theme": "material",
        "nav": list(pages),
        "plugins": [],
        "hooks": [],
    }
    if root:
        settings["INHERIT"] = str(root / "mkdocs.yml")
    _write(folder, {"mkdocs.yml": json.dumps(settings)})
    _write(folder / "docs", pages)
    _run(["mkdocs", "build", "--quiet", "--config-file", str(folder / "mkdocs.yml")], root or folder)
    return folder / "site"


def _compile_mdx(folder: Path, pages: Pages, root: Path | None) -> Path:
    _write(folder, pages)
    _run(["node", str(_COMPILE_MDX), str(folder)], folder)
    return folder


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")


def _run(command: list[str], folder: Path) -> None:
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    process = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if process.returncode:
        raise BuildError(process.stderr + process.stdout)
