"""Starts ministack, in its own interpreter, with stack operations that run as they do on AWS.

ministack keeps the API, the template engine and the native types' providers. This package uses
its private names, which is why ministack is pinned.
"""
