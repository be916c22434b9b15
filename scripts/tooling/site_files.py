"""A hook of MkDocs that lays the site out as the repository is, so that one link works in both.

The site holds the README, docs/, and whatever else of the repository those lead to. A folder that
is linked becomes a page that lists its files.
"""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
LINK_TARGET = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")


def target_of(page: Path, link: str) -> Path:
    return Path(os.path.normpath(page.parent / link))


def listing_of(folder: Path) -> str:
    names = sorted(path.name for path in folder.iterdir() if not path.name.startswith((".", "__")))
    items = "".join(f"- [`{name}`]({name})\n" for name in names)
    return f"# {folder.relative_to(ROOT)}\n\n{items}"


def on_config(config: MkDocsConfig) -> None:
    def anchor_on_github(heading: str, separator: str) -> str:
        return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", separator)

    config.mdx_configs["toc"] = {"slugify": anchor_on_github}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = [file for file in files if file.src_dir != config.docs_dir]
    waiting, seen = [ROOT / "README.md", *ROOT.glob("docs/**/*.*")], set()
    while waiting:
        path = waiting.pop()
        if path.is_dir():
            path /= "README.md"
        elif not path.exists():
            # MkDocs reports the link.
            continue
        if path in seen or not path.is_relative_to(ROOT):
            continue
        seen.add(path)
        name = str(path.relative_to(ROOT))
        if path.exists():
            file = File(name, str(ROOT), config.site_dir, config.use_directory_urls)
        else:
            file = File.generated(config, name, content=listing_of(path.parent))
        if not name.startswith("docs/"):
            # It needs no place in the navigation, and may be a hidden file such as .ci/run.
            file.inclusion = InclusionLevel.NOT_IN_NAV
        site.append(file)
        if file.is_documentation_page():
            waiting += [target_of(path, link) for link in LINK_TARGET.findall(file.content_string)]
    return Files(site)


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    def link_to_page(link: re.Match[str]) -> str:
        is_folder = target_of(ROOT / page.file.src_uri, link[0]).is_dir()
        return f"{link[0]}/README.md" if is_folder else link[0]

    return LINK_TARGET.sub(link_to_page, markdown)
