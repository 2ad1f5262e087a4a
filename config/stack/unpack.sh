#!/bin/sh
# unpack.sh FOLDER PACKAGE [COMPANION...]: a Debian package's files, without installing it.
set -eu
mkdir -p "$1/apt/partial"
cd "$1/apt"
package=$2
shift 2

# Needs no root: where the system has no current package lists, they are fetched to one side.
aside() {
    apt-get -qq -o "Dir::State::Lists=$PWD" -o "Dir::Cache=$PWD" \
        -o "APT::Sandbox::User=$(id -un)" "$@"
}

download() {
    apt-get -qq download "$1" 2>/dev/null || { aside update && aside download "$1"; }
}

download "$package"
# Some releases keep a companion in a package of its own name.
related=$(dpkg-deb --field ./*.deb Depends Recommends)
for companion; do
    if echo "$related" | grep -qw "$companion"; then download "$companion"; fi
done
for file in ./*.deb; do dpkg-deb --extract "$file" ..; done
cd ..
rm -r apt
