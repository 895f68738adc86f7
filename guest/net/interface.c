/* The ioctl requests that describe network interfaces. There is only loopback. */
#include "net/address.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

static void set_address(struct ifreq *interface, uint32_t address)
{
    struct sockaddr_in value = {.sin_family = AF_INET, .sin_addr = {__builtin_bswap32(address)}};
    memcpy(&interface->ifr_addr, &value, sizeof value);
}

static long list_interfaces(struct ifconf *user_list)
{
    struct ifconf list;
    if (user_copy(&list, user_list, sizeof list))
        return -EFAULT;
    struct ifreq interface = {.ifr_name = LOOPBACK_NAME};
    set_address(&interface, INADDR_LOOPBACK);
    list.ifc_len = !list.ifc_req || list.ifc_len >= (int)sizeof interface ? sizeof interface : 0;
    if (list.ifc_req && user_copy(list.ifc_req, &interface, list.ifc_len))
        return -EFAULT;
    return user_copy(user_list, &list, sizeof list);
}

long interface_control(unsigned request, void *argument)
{
    if (request == SIOCGIFCONF)
        return list_interfaces(argument);
    if ((request < SIOCGIFNAME || request > SIOCGIFINDEX) && request != SIOCETHTOOL)
        return -ENOTTY;
    struct ifreq interface;
    if (user_copy(&interface, argument, sizeof interface))
        return -EFAULT;
    if (request == SIOCGIFNAME ? interface.ifr_ifindex != LOOPBACK_INDEX
                               : strncmp(interface.ifr_name, LOOPBACK_NAME, IFNAMSIZ) != 0)
        return -ENODEV;

    interface = (struct ifreq){.ifr_name = LOOPBACK_NAME};
    switch (request) {
    case SIOCGIFNAME:
    case SIOCGIFINDEX:
        interface.ifr_ifindex = LOOPBACK_INDEX;
        break;
    case SIOCGIFFLAGS:
        interface.ifr_flags = LOOPBACK_FLAGS;
        break;
    case SIOCGIFADDR:
        set_address(&interface, INADDR_LOOPBACK);
        break;
    case SIOCGIFNETMASK:
        set_address(&interface, IN_CLASSA_NET);
        break;
    case SIOCGIFMTU:
        interface.ifr_mtu = LOOPBACK_MTU;
        break;
    case SIOCGIFHWADDR:
        interface.ifr_hwaddr.sa_family = ARPHRD_LOOPBACK;
        break;
    default:
        return -EOPNOTSUPP;
    }
    return user_copy(argument, &interface, sizeof interface);
}
