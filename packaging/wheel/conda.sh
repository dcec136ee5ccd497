# Sourced by scripts/setup, scripts/wheel and scripts/test-wheel.

# conda_environment FOLDER FILE: makes the environment, unless it is there for this version of FILE.
conda_environment() {
  local folder=$1 file=$2 program
  cmp -s "$file" "$folder/environment.yml" && return
  program=$(type -P micromamba || type -P mamba || type -P conda) || {
    echo "$0 takes its tools from conda-forge: put micromamba, mamba or conda on PATH" >&2
    exit 1
  }
  echo "Installing the packages of $file"
  rm -rf "$folder"
  # The solver would otherwise choose packages for this machine's glibc.
  CONDA_OVERRIDE_GLIBC=2.28 "$program" env create --yes --quiet --prefix "$folder" --file "$file"
  cp "$file" "$folder/environment.yml"
}
