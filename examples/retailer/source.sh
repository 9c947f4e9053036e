# shellcheck shell=bash
# How the generated shop hands over its data.

# shop_folder NAME: prints a new folder that the shop can write its files to.
shop_folder() {
    rm -rf "${EXAMPLE_FILES:?}/$1"
    as_server mkdir "$EXAMPLE_FILES/$1"
    echo "$EXAMPLE_FILES/$1"
}

# shop_opens MOMENT: loads the dimension files.  One has a byte-order mark and CRLF, as Olist's does.
shop_opens() {
    local folder

    folder=$(shop_folder opening)
    sql -v folder="$folder" <<< "CALL shop.export_dimensions(:'folder')"
    sed -i $'1s/^/\xef\xbb\xbf/; s/$/\r/' "$folder/product_category_name_translation.csv"
    "$EXAMPLE/load.sh" "$folder" "$1"
}

# shop_exports SINCE THROUGH: lets that time pass, and prints the folder with its fact files.
shop_exports() {
    local folder

    folder=$(shop_folder "${2//[ :]/_}")
    sql -v folder="$folder" -v since="$1" -v through="$2" <<< "
        CALL shop.replicate(:'since', timestamp :'through' + '1 second');
        CALL shop.export_facts(:'folder', :'since', timestamp :'through' + '1 second');" || return
    echo "$folder"
}

# shop_delivers SINCE THROUGH
shop_delivers() {
    local folder

    folder=$(shop_exports "$1" "$2")
    "$EXAMPLE/load.sh" "$folder" "$2"
}
