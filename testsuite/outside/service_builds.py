"""Dormant builds of three servers, each installed in a folder that may be moved."""
import pathlib

from builds import Build, build_once, locked_tree, version_of
from comparison import fetch_source

# Debian's patches leave the generated files older than their sources.
COPY = """
mkdir -p tree installed/bin
cd tree
cp -a "$SOURCE"/. .
find . -exec touch -r debian/changelog {} +
"""
# The allocator is instrumented too, so a thread may come to be woken while it holds the allocator's locks.
# Debian's sources take the system's allocator unless USE_SYSTEM_JEMALLOC has a value other than 0.
REDIS = """
chmod +x deps/jemalloc/configure deps/jemalloc/include/jemalloc/*.sh deps/jemalloc/include/jemalloc/internal/*.sh src/mkreleasehdr.sh
make -C src CC="$CC" MALLOC=jemalloc OPTIMIZATION=-O2 USE_SYSTEMD=no REDIS_CFLAGS=-DUSE_SYSTEM_JEMALLOC=1 \\
    JEMALLOC_CFLAGS='-std=gnu99 -O2 -g' redis-server
cp src/redis-server ../installed/bin
"""
NGINX = """
sh configure --with-cc="$CC" --with-cc-opt='-O2 -g -Wno-error' --with-threads --without-http_rewrite_module --without-http_gzip_module
make -f objs/Makefile binary
cp objs/nginx ../installed/bin
"""
POSTGRESQL = """
./configure -q --prefix=/postgresql --without-readline --without-zlib --disable-rpath CFLAGS='-O1 -g'
make -C src/backend generated-headers
for part in common port interfaces/libpq fe_utils bin/initdb; do make -C src/$part; done
for part in backend backend/snowball pl/plpgsql; do make -C src/$part CC="$CC"; done
for part in backend backend/snowball pl/plpgsql timezone interfaces/libpq bin/initdb; do
    make -C src/$part install DESTDIR="$PWD/../staged"
done
cp -a ../staged/postgresql/. ../installed
"""
RECIPES = {"redis": ("redis", REDIS), "nginx": ("nginx", NGINX), "postgresql": ("postgresql-15", POSTGRESQL)}


def installed(name: str) -> pathlib.Path:
    package, script = RECIPES[name]
    source, build = fetch_source(package), Build("dormant")
    with locked_tree(f"service-{name}", build, version_of(source), COPY, script) as folder:
        build_once(COPY + script, folder, SOURCE=source, CC=build.compiler)
    return folder / "installed"
