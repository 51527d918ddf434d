#!/usr/bin/env bash
# `make windows`: the committed project on Windows Python 3.11, under Debian 12's Wine 8.
# It needs micromamba, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.
set -euo pipefail
project=$PWD
mkdir -p "${1:?give a folder outside the project}" && cd "$1"

# Wine's own ucrtbase lacks a function of numpy's, and its kernel one of PyTorch's.
export WINEPREFIX=$PWD/prefix WINEDEBUG=-all KMP_AFFINITY=disabled PYTHONUTF8=0
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winedbg.exe="
mkdir -p bin
# Wine's Python needs pipes for its standard streams.
cat > bin/python <<END
#!/bin/bash
set -o pipefail
true | /usr/lib/wine/wine64 "$PWD/py/python.exe" "\$@" 2>&1 | cat
END
printf '#!/bin/sh\nexec "%s/bin/python" -m cyclewise.app "$@"\n' "$PWD" > bin/cyclewise
chmod +x bin/*

if [ ! -d prefix ]; then
    micromamba create -qy -r "$PWD/mamba" -p "$PWD/py" --platform win-64 -c conda-forge python=3.11
    rm -rf py/lib  # it collides with Lib
    "$project/.venv/bin/pip" install -q --target tools uv
    /usr/lib/wine/wine64 winecfg -v win10 < /dev/null
    # Polars imports this library, which Wine 8 lacks.
    printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > b.def
    x86_64-w64-mingw32-ld --shared -e 0 b.def -o prefix/drive_c/windows/system32/bcryptprimitives.dll
fi
rm -rf src && git clone -q "$project" src
# Unlike pip, uv chooses the dependencies of another platform.
tools/bin/uv pip install -q --python-platform x86_64-pc-windows-msvc --python-version 3.11 \
    --target py/Lib/site-packages -c src/constraints.txt --reinstall-package cyclewise \
    ./src pytest hypothesis
PATH=$PWD/bin:$PATH

for tutorial in ${TUTORIALS-src/docs/tutorials/*.md}; do
    echo "== $tutorial"
    rm -rf lab && mkdir lab
    commands=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$tutorial")
    # Each begins with a workspace that has had its first run.
    [ -d src/cyclewise-workspace ] || (cd src && cyclewise run)
    cp -r src/cyclewise-workspace lab
    (cd lab && bash -ec "$commands")
done

cd src
python -m pytest -q --basetemp=../scratch tests/warehouse/test_{database,inbox}.py \
    tests/orchestration/test_{faults,ui,workspace_models}.py tests/app/web \
    -k "${TESTS:-database or inbox or kill or open_client or workspace_models}"
