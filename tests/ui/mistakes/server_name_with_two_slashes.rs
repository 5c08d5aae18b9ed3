fn main() {
    let _ = toolcast::server_info!(name = "com.example/shop/v2", description = "A shop."); // mistake
}
