#include "offline/workers.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace sparsefeed::offline {

struct Workers::Pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

Workers::Workers(size_t count) : count_(count), pool_(std::make_unique<Pool>(count)) {}

Workers::~Workers() { pool_->join(); }

void Workers::post(std::function<void()> task) {
  boost::asio::post(pool_->get_executor(), std::move(task));
}

}  // namespace sparsefeed::offline
