# shellcheck shell=bash
# How the generated shop hands over its data.

# shop_folder MOMENT: prints the folder of that delivery, which the shop can write its files to.
shop_folder() {
    local folder

    folder=$EXAMPLE_FILES/$(date -u -d "$1" +%F/%H%M%S)
    as_server mkdir -p "$folder"
    echo "$folder"
}

# shop_opens MOMENT: delivers the dimension files.  One has a byte-order mark and CRLF, as Olist's does.
shop_opens() {
    local folder

    folder=$(shop_folder "$1")
    sql -v folder="$folder" <<< "CALL shop.export_dimensions(:'folder')"
    sed -i $'1s/^/\xef\xbb\xbf/; s/$/\r/' "$folder/product_category_name_translation.csv"
    touch -d "$1" "$folder"/*
}

# shop_delivers SINCE THROUGH: lets that time pass, and delivers its fact files.
shop_delivers() {
    local folder

    folder=$(shop_folder "$2")
    sql -v folder="$folder" -v since="$1" -v through="$2" <<< "
        CALL shop.replicate(:'since', timestamp :'through' + '1 second');
        CALL shop.export_facts(:'folder', :'since', timestamp :'through' + '1 second');"
    touch -d "$2" "$folder"/*
}
