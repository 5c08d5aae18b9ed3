fn main() {
    let _ = toolcast::server_info!(name = "com.example/shop", description = "A shop.", version = "^1.2.0"); // mistake
}
