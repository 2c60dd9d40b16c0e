import base64
import gzip
import json
import re
from pathlib import Path


def unpacked(path):
    """All the data in a report, its texts included."""
    parts = re.findall(r'type="text/plain">([^<]*)<', Path(path).read_text("utf-8"))
    data, texts = (json.loads(gzip.decompress(base64.b64decode(part))) for part in parts)
    return data | texts
