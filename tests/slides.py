"""Small PowerPoint presentations."""

from io import BytesIO
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

ORDINARY = "http://schemas.openxmlformats.org/{}/2006/{}"
STRICT = "http://purl.oclc.org/ooxml/{}/{}"
OFFICE = "application/vnd.openxmlformats-officedocument."
CONTENT_TYPES = {
    "presentation": f"{OFFICE}presentationml.presentation.main+xml",
    "sld": f"{OFFICE}presentationml.slide+xml",
    "sldLayout": f"{OFFICE}presentationml.slideLayout+xml",
    "sldMaster": f"{OFFICE}presentationml.slideMaster+xml",
    "notes": f"{OFFICE}presentationml.notesSlide+xml",
    "cmLst": f"{OFFICE}presentationml.comments+xml",
    "chartSpace": f"{OFFICE}drawingml.chart+xml",
    "dataModel": f"{OFFICE}drawingml.diagramData+xml",
    "drawing": "application/vnd.ms-office.drawingml.diagramDrawing+xml",
}
EMU_PER_POINT = 12_700


class Part(NamedTuple):
    root: str
    xml: str
    targets: dict = {}  # By their ids: addresses, and other parts.


def slide(*shapes, **targets):
    return Part("sld", "".join(shapes), targets)


def presentation(*slides, spelling=ORDINARY):
    """Return a presentation of these slides, each a part or its XML. Their members are numbered from the last."""
    slides = [slide(part) if isinstance(part, str) else part for part in slides]
    slide_ids = "".join(f'<p:sldId id="{256 + index}" r:id="s{index}"/>' for index in range(len(slides)))
    targets = {f"s{index}": part for index, part in reversed(list(enumerate(slides)))}
    package = _Package(spelling)
    main_name = package.add(Part("presentation", f"<p:sldIdLst>{slide_ids}</p:sldIdLst>", targets))
    main = f'<Relationship Id="a" Type="urn:x/officeDocument" Target="{main_name}"/>'
    package.members["_rels/.rels"] = f"<Relationships>{main}</Relationships>"
    package.members["[Content_Types].xml"] = f"<Types>{''.join(package.overrides)}</Types>"
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for name, xml in reversed(package.members.items()):
            archive.writestr(name, xml)
    return content.getvalue()


class _Package:
    def __init__(self, spelling):
        self.members = {}
        self.overrides = []
        self._names = {}
        self._namespaces = (
            f'xmlns:p="{spelling.format("presentationml", "main")}" xmlns:a="{spelling.format("drawingml", "main")}" '
            f'xmlns:r="{spelling.format("officeDocument", "relationships")}"'
        )

    def add(self, part):
        """Add a part once, with all that it refers to, and return its name."""
        if id(part) in self._names:
            return self._names[id(part)]
        stem = "slide" if part.root == "sld" else part.root
        base_name = f"{stem}{len(self._names)}.xml"
        name = self._names[id(part)] = f"ppt/{stem}s/{base_name}"
        self.overrides.append(f'<Override PartName="/{name}" ContentType="{CONTENT_TYPES[part.root]}"/>')
        self.members[name] = f"<p:{part.root} {self._namespaces}>{part.xml}</p:{part.root}>"
        relationships = []
        for target_id, target in part.targets.items():
            if isinstance(target, str):
                relationships.append(f'<Relationship Id="{target_id}" Target="{target}" TargetMode="External"/>')
            else:
                relationships.append(f'<Relationship Id="{target_id}" Target="/{self.add(target)}"/>')
        self.members[f"ppt/{stem}s/_rels/{base_name}.rels"] = f"<Relationships>{''.join(relationships)}</Relationships>"
        return name


def run(text, attributes="", children=""):
    return f"<a:r><a:rPr {attributes}>{children}</a:rPr><a:t>{text}</a:t></a:r>"


def paragraph(*children):
    """Return a paragraph of these elements, and of a plain run for each string that isn't one."""
    content = "".join(child if child.startswith("<") else run(child) for child in children)
    return f'<a:p><a:pPr algn="l"/>{content}<a:endParaRPr/></a:p>'


def shape(*paragraphs, placeholder=None, size=None, body="<a:bodyPr/>", style=""):
    """Return a shape. `placeholder` has the attributes of one, `size` is in points, and `style` is its first level."""
    role = "" if placeholder is None else f"<p:ph {placeholder}/>"
    transform = ""
    if size:
        transform = f'<a:xfrm><a:ext cx="{size[0] * EMU_PER_POINT}" cy="{size[1] * EMU_PER_POINT}"/></a:xfrm>'
    return (
        f'<p:sp><p:nvSpPr><p:cNvPr name="Shape"/><p:nvPr>{role}</p:nvPr></p:nvSpPr><p:spPr>{transform}</p:spPr>'
        f"<p:txBody>{body}<a:lstStyle><a:lvl1pPr>{style}</a:lvl1pPr></a:lstStyle>{''.join(paragraphs)}</p:txBody></p:sp>"
    )
