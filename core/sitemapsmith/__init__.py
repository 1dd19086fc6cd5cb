"""Sitemaps with true dates, valid files and safe publishing. `__init__.pyi` lists the names."""

import logging

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

logging.getLogger(__name__).addHandler(logging.NullHandler())
