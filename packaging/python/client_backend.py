"""Makes `pip install` of the repository's top folder, or of its git URL, install the client."""

import os

from setuptools.build_meta import *  # noqa: F403

os.chdir("client/python")
