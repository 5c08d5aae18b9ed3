fn main() {
    let _ = toolcast::server_info!(name = "com.example/shop", description = "A shop. A shop. A shop. A shop. A shop. A shop. A shop. A shop. A shop. A shop. A shop. A shop. A shop. "); // mistake
}
