/// Does it.
#[toolcast::mcp_tool]
async fn a_name_that_goes_on_and_on_until_it_is_more_than_any_host_will_take() {} // mistake

fn main() {
    let _ = toolcast::tools![a_name_that_goes_on_and_on_until_it_is_more_than_any_host_will_take];
}
