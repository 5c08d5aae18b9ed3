fn main() {
    let _ = toolcast::server_info!(name = "shop", description = "A shop."); // mistake
}
